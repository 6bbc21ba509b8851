from tests.rig.scripted import DONE, Hand, commit_all, git


def test_the_commit_and_the_record_describe_the_work_and_not_only_the_answer_to_a_send_back(store, project):
    commit_all(project)
    hand = Hand(store, project, verify=["true"], commit=True, require_proof=True)
    hand.turn(f"Add the importer for invoices.\n{DONE}", {"importer.py": ""})
    hand.turn("No test applies here at all.")
    assert git("log", "-1", "--format=%s") == "Add the importer for invoices"
    reply = store.iterations(hand.loop.id, 1)[0].reply
    assert reply.startswith("Add the importer")
    assert reply.endswith("No test applies here at all.")

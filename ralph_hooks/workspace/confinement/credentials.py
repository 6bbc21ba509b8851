"""The usual places of credentials, and the variables that hold them or lead to them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ralph_hooks.core.named_tuple import NamedTuple
from ralph_hooks.workspace.confinement import places


class Kind(NamedTuple):
    places: str  # apart by spaces
    variables: str  # a pattern


# An agent names those that it needs to reach its model.
KINDS = {
    "ssh": Kind("~/.ssh $SSH_AUTH_SOCK", r"SSH_(AUTH_SOCK|AGENT_PID|ASKPASS|PRIVATE_KEY)"),
    "gpg": Kind("~/.gnupg $GNUPGHOME ~/.password-store", r"GPG_AGENT_INFO"),
    "desktop": Kind(
        "$XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd ~/.1password ~/.Xauthority $XAUTHORITY $TMUX",
        r"DBUS_SESSION_BUS_ADDRESS|GNOME_KEYRING_\w+|OP_(SESSION_\w+|SERVICE_ACCOUNT_TOKEN)|XAUTHORITY|DISPLAY|TMUX",
    ),
    "aws": Kind("~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE", r"AWS_\w+"),
    "google": Kind(
        "~/.config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.boto",
        r"CLOUDSDK_\w+|GOOGLE_(APPLICATION_CREDENTIALS|CREDENTIALS|(OAUTH|CLOUD)_ACCESS_TOKEN)",
    ),
    "azure": Kind(
        "~/.azure $AZURE_CONFIG_DIR $AZURE_FEDERATED_TOKEN_FILE",
        r"(AZURE|ARM)_(CLIENT_\w+|PASSWORD|ACCESS_KEY|STORAGE_\w+|FEDERATED_\w+|DEVOPS_EXT_PAT)",
    ),
    "kubernetes": Kind("~/.kube $KUBECONFIG", r"KUBECONFIG"),
    "containers": Kind(
        "~/.docker $DOCKER_CONFIG $DOCKER_HOST $XDG_CONFIG_HOME/containers/auth.json ~/.colima",
        r"DOCKER_(HOST|CONFIG|AUTH_CONFIG|PASSWORD)|CONTAINER_HOST",
    ),
    "other clouds": Kind(
        "~/.oci/config ~/.oci/sessions $XDG_CONFIG_HOME/doctl $XDG_CONFIG_HOME/hcloud $XDG_CONFIG_HOME/rclone "
        "~/.fly/config.yml ~/.vault-token ~/.terraformrc ~/.terraform.d/credentials.tfrc.json",
        r"(DIGITALOCEAN|HCLOUD|FLY|CLOUDFLARE|HEROKU|VERCEL|NETLIFY|VAULT|PULUMI)_\w*(TOKEN|KEY)|TF_TOKEN_\w+",
    ),
    "github": Kind("$XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub", r"(GH|GITHUB)_(\w*TOKEN|PAT)"),
    "copilot": Kind("$XDG_CONFIG_HOME/github-copilot", r"COPILOT_GITHUB_TOKEN"),
    # A CI job runs whatever is written to the files that the last of these name.
    "forges": Kind(
        "~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.git-credential-cache $XDG_CACHE_HOME/git/credential "
        "~/.netrc $NETRC $XDG_CONFIG_HOME/glab-cli $XDG_CONFIG_HOME/tea",
        r"(GITLAB|GL|GLAB|GITEA|FORGEJO|BITBUCKET|ACTIONS|CI)_\w*(TOKEN|PASSWORD)|CI_REPOSITORY_URL|SYSTEM_ACCESSTOKEN"
        r"|GIT_ASKPASS|VSCODE_(GIT_\w+|IPC_HOOK_CLI)|GITHUB_(ENV|PATH|OUTPUT|STATE)",
    ),
    "publishing": Kind(
        "~/.pypirc ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials.toml ~/.gem/credentials",
        r"TWINE_PASSWORD|UV_PUBLISH_\w+|PYPI_\w*TOKEN|CARGO_REGISTRY_TOKEN",
    ),
}


def places_of(names: Collection[str], env: Mapping[str, str]) -> list[Path]:
    return [path for name in names for template in KINDS[name].places.split() for path in places.find(template, env)]


def without(names: Collection[str], env: Mapping[str, str]) -> dict[str, str]:
    """Return an environment without the variables of these kinds."""
    unwanted = re.compile("|".join(KINDS[name].variables for name in names))
    return {name: value for name, value in env.items() if not unwanted.fullmatch(name)}

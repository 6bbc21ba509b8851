"""`ralph pr`: pushing a loop's branch and opening its pull request. Nothing else in Ralph pushes."""

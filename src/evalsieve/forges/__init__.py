"""GitHub, GitLab and Gitea: the CI event, the comment and the statuses."""

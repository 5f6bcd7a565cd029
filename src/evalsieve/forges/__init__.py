"""Code hosts (GitHub, GitLab and Gitea): reading the CI event, and posting the comment and the statuses."""

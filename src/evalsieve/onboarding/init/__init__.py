"""`evalsieve init`: writes the config, starter cases, CI workflows and CODEOWNERS. It overwrites nothing."""

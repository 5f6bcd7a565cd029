"""Step 3, decide: from the rules and the evidence on them to a result. Pure: no network, git or clock."""

"""What each command does, as a short use of plan, sample and decide."""

"""What outlives a process: answers, journal, ledger, leases and budgets."""

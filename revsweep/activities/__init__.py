"""The steps that workflows name. Each joins adapters to a pure decision."""

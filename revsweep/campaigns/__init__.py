"""What a person can ask of campaigns. The command line, the dashboard and the Python API all come through here."""

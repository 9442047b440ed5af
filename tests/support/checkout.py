"""Real repositories to test the Git layer on."""

import os
import subprocess


class Checkout:
    def __init__(self, path, *init_options):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--template=", "--initial-branch=main", *init_options)

    def git(self, *args, stdin=b""):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com", *args]
        done = subprocess.run(command, cwd=self.path, env=env, input=stdin, capture_output=True, check=True)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            target = self.path / os.fsdecode(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                target.unlink()
            else:
                target.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def fingerprint(self):
        """Everything in the repository, to show that nothing was written."""
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

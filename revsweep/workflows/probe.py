"""It ends at once, and so shows that a worker is serving its queue."""

from temporalio import workflow


@workflow.defn(name="Probe")
class ProbeWorkflow:
    @workflow.run
    async def run(self) -> None:
        pass

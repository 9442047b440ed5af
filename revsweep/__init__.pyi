from revsweep.api import Fault, Plan, Reason, Report, plan, report, run, run_async

__all__ = ["Fault", "Plan", "Reason", "Report", "plan", "report", "run", "run_async"]

"""Measurements of real `revsweep` processes against a simulated GitHub and a stand-in model. They need Linux."""

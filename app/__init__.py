"""Gaze, image texture and reader performance for medical-image perception research."""

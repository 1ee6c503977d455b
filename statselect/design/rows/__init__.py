"""Fixing the one set of rows that every model is fitted to, and evaluating the formula on it."""

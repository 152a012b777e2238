"""Sections and a script -> the sections that stay, shrunk, each with its address."""

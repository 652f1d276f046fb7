"""Tests that need Chromium. As a package, they share one browser and then let go of it."""

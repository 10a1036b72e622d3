pytest_plugins = ["caper.testing"]

"""The report in formats other than plain text. Each lays out what `reports.digest` has gathered."""

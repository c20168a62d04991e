"""The source under repair: git, patches, syntax and symbols."""

"""From a file to rows of text: compression, archives, workbooks, headers and spellings; and YAML."""

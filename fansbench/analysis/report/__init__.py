"""The report: one offline HTML file, from blocks of text, tables and figures."""

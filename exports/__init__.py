"""Log exports: log types, file formats, the export job, and its pages and API."""

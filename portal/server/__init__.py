"""Running the site: start-up, system checks, the web server and the process supervisor."""

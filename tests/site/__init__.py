"""What the portal's tests share: users, regions, workers, a real server and a browser."""

"""What a chair needs to defend a ranking: how sure it is, why, and which judges made it."""

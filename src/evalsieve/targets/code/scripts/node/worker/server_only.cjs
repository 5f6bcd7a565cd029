// Stands in for `server-only`, which is empty on a server. Its own code throws outside a bundler.

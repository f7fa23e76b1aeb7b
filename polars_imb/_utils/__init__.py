"""Small pieces that every layer uses: arrays, errors, argument checks, settings, progress and threads."""

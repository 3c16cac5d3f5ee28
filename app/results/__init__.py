"""Result folders: writing them whole, and opening them again."""

"""What Deciduous clients and files say, and the rules by which the hub takes it in."""

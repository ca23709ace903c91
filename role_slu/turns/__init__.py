"""From a recording's turns and unnamed speakers to the units and roles that a model knows."""

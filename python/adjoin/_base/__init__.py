"""What every other module uses: errors, element types, devices and type aliases."""

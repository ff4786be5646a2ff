"""The network that every deep algorithm uses: an encoder, a recurrent core and a head."""

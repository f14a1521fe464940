"""From rules to a list of images, each with the digest that will be sent."""

# The fast preset on Stanford Background, with nothing changed.
preset: fast
data:
  layout: stanford

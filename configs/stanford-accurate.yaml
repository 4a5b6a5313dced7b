# The accurate preset on Stanford Background, with nothing changed.
preset: accurate
data:
  layout: stanford

# Bouachir et al.'s set-up. --data takes the folder of Make3D or of Stanford Background.
preset: scenes
data:
  layout: make3d
  classes: [sky, tree, road, grass, building]
features:
  colour: true  # Table II; false gives Table I
  histograms: false
  position: false
  context: false
codebook:
  words: 60
classifier:
  kind: naive_bayes
  balanced: false
regions:
  train_on: labelled

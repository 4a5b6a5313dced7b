# The most accurate variant of Bouachir et al.'s method, which is the preset's defaults, on the
# paper's five classes. --data takes the folder of Make3D or of Stanford Background.
preset: scenes
data:
  layout: make3d
  classes: [sky, tree, road, grass, building]

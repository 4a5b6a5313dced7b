# The accurate preset on VOC2007.
preset: accurate
data:
  layout: voc2007
features:
  augment: 100  # a mirrored copy of each image, as some classes are in only twenty

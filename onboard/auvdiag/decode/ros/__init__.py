"""ROS messages to samples, the same for a bag and a live node. A message is any object with ROS's fields."""

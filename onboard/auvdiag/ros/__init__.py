"""The ROS 2 node: a separate process, over the public client. Only node.py imports ROS."""

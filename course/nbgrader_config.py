"""nbgrader's settings for this course. Run its commands in this directory."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "shufflelab"

# A cell that never ends is interrupted, and the rest of the notebook is still marked.
c.Execute.timeout = 60
c.Execute.interrupt_on_timeout = True

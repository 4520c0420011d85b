"""`streameval evaluate`: runs a monitor over files. The events' own times are its clock."""

# Scripts that install what the build needs, outside the checkout.

exports_files(["install"])

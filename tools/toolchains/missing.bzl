"""A target that stands for something which is not installed."""

def _missing_impl(ctx):
    fail(ctx.attr.message)

missing = rule(
    implementation = _missing_impl,
    doc = "Fails with `message` when a build needs it, and not before.",
    attrs = {"message": attr.string(mandatory = True)},
)

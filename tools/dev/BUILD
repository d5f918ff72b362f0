# @weft_dev: the libraries that benchmarks race and examples use. Consumers never see them.

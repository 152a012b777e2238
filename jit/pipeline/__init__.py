"""The build, from what a user asks for to the result.

asking       build (the function), command, source
one variant  builder, which takes it through the cache and the stages; objects; dump
kept         products, inputs; audit
many         workers, cluster
answering    result, overflow, fixes/
"""

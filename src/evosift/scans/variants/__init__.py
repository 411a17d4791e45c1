"""Testing every pair or triple of three-level columns.

`sorted_outcome` sorts people by their outcome, `tiles` divides the combinations and tests one share of them,
and `findings` tabulates the best.
"""

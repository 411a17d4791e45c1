"""Testing every pair or triple of three-level columns.

`sorted_outcome` sorts people by their outcome, `tiles` divides the combinations and tests one share of them,
and `findings` merges linked hits. `retest` tries each in a full `regression` with its `neighbours`, and
`results` tabulates them.
"""

-- The triggers of schema $1 that guard its rows, and do not fire for every writer.
SELECT tgname::text
  FROM pg_trigger JOIN pg_class AS c ON c.oid = tgrelid JOIN pg_namespace AS n ON n.oid = relnamespace
 WHERE nspname = $1 AND tgname IN ('keep_marks', 'keep_fences') AND tgenabled <> 'A'
 ORDER BY 1

SELECT '', pg_get_functiondef(oid)
FROM pg_proc WHERE (tableoid, oid) = (object.classid, object.objid)

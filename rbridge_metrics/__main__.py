from rbridge_metrics._cli import main

raise SystemExit(main())

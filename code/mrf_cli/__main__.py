from mrf_cli.main import main

raise SystemExit(main())
